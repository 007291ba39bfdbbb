from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import content_disposition_header

from listening.views.access import own_study
from listening.views.dashboard.access import chosen_studies, staff_page

TYPES = {
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "pdf": "application/pdf",
    "svg": "image/svg+xml",
    "txt": "text/plain; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "zip": "application/zip",
}
FIGURE_FORMS = ("svg", "pdf", "csv")
# matplotlib styles its SVG inline, and Firefox holds even an <img> to the image's own policy.
SVG_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; sandbox"


def _download(content: bytes | None, name: str) -> HttpResponse:
    if content is None:
        raise Http404
    ending = name.rpartition(".")[2]
    response = HttpResponse(content, content_type=TYPES[ending])
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    if ending == "svg":
        response["Content-Security-Policy"] = SVG_POLICY
    return response


@staff_page
def export(request: HttpRequest, study_id: int, name: str) -> HttpResponse:
    from listening.services.export.files import NAMES, download_name, export_file

    study = own_study(request, study_id)
    return _download(export_file(study, name) if name in NAMES else None, download_name(study, name))


@staff_page
def figure(request: HttpRequest, study_id: int, name: str, form: str) -> HttpResponse:
    from listening.services.export.files import download_name
    from listening.services.results.snapshot import recall

    study = own_study(request, study_id)
    content = recall(study, request.GET.get("v", "")).figure(name, form) if form in FIGURE_FORMS else None
    return _download(content, download_name(study, f"{name}.{form}"))


@staff_page
def side_by_side_figure(request: HttpRequest, form: str) -> HttpResponse:
    from listening.services.results.side_by_side import SideBySide

    studies, measure = chosen_studies(request)
    content = SideBySide(studies, measure).figure(form) if studies and form in FIGURE_FORMS else None
    return _download(content, f"studies.{form}")
