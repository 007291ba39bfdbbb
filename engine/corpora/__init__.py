"""Recordings as they arrive: archives, folder layouts and manifests."""
