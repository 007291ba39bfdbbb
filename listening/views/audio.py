"""Audio for experimenters."""

import re
from pathlib import PurePosixPath

from django.contrib.admin.views.decorators import staff_member_required
from django.db.models.fields.files import FieldFile
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from listening.models import Clip

TYPES = {
    ".wav": "audio/wav",
    ".flac": "audio/flac",
    ".mp3": "audio/mpeg",
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
}


def audio_response(request: HttpRequest, audio: FieldFile) -> HttpResponse:
    """Serves a byte range when asked: Safari plays no <audio> without, and Django's file views give none."""
    size = audio.size
    start, end = 0, size
    wanted = re.fullmatch(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))", request.headers.get("Range", ""))
    if wanted:
        first, last, tail = wanted.groups()
        start = max(size - int(tail), 0) if tail else int(first)
        end = min(int(last) + 1, size) if last else size
        if start >= end:
            return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    with audio.open("rb") as file:
        file.seek(start)
        response = HttpResponse(
            file.read(end - start),
            content_type=TYPES.get(PurePosixPath(str(audio.name)).suffix, "application/octet-stream"),
            headers={"Accept-Ranges": "bytes", "Cache-Control": "private, no-cache"},
        )
    if wanted:
        response.status_code = 206
        response["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
    return response


@require_safe
@staff_member_required
def clip(request: HttpRequest, clip_id: int) -> HttpResponse:
    return audio_response(request, get_object_or_404(Clip.objects.visible_to(request.user), pk=clip_id).audio)
