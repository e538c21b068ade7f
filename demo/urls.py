from django.urls import path

from demo import customer

app_name = "demo"
urlpatterns = [path("demo/customer", customer.customer_page, name="customer")]
