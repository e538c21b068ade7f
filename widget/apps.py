from importlib import import_module

from django.apps import AppConfig


class WidgetConfig(AppConfig):
    name = "widget"

    def ready(self) -> None:
        import_module("widget.own_user_ids")  # For its signal receiver.
