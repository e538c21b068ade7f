from django.urls import path

from inbox.settings import contacts

app_name = "settings"
urlpatterns = [
    path("settings/pipelines", contacts.pipelines_page, name="pipelines"),
    path("settings/pipelines/<id:pipeline_id>", contacts.change_pipeline, name="pipeline"),
    path("settings/block-list", contacts.block_list_page, name="block-list"),
]
