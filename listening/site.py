"""The admin site, which is the experimenter's home."""

from django.contrib import admin


class Site(admin.AdminSite):
    site_header = "Earwitness"
    site_title = "Earwitness"
    index_title = "Home"
    site_url = None
    enable_nav_sidebar = False
