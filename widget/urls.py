from django.urls import path

from widget import views

app_name = "widget"
urlpatterns = [
    path("widget.js", views.loader, name="loader"),
    path("widget/<id:channel_id>", views.frame, name="frame"),
    path("widget/<id:channel_id>/session", views.session),
    path("widget/<id:channel_id>/items", views.items),
    path("widget/<id:channel_id>/messages", views.say),
    path("widget/<id:channel_id>/profile", views.profile),
    path("widget/<id:channel_id>/read", views.read),
    path("widget/<id:channel_id>/feedback", views.rate),
    path("widget/<id:channel_id>/stream", views.stream),
]
