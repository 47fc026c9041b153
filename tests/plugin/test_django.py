"""A framework that we did not write: Django's admin, with its CSRF token, session cookie and redirects."""

import shutil
from pathlib import Path

SETTINGS = """
SECRET_KEY, ROOT_URLCONF, STATIC_URL = "only for this test", "urls", "/static/"
INSTALLED_APPS = [f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages")]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
PROCESSORS = ["django.contrib.auth.context_processors.auth", "django.contrib.messages.context_processors.messages"]
ENGINE = {"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}
TEMPLATES = [ENGINE | {"OPTIONS": {"context_processors": PROCESSORS}}]
WRITING = {"transaction_mode": "IMMEDIATE", "timeout": 20}
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "OPTIONS": WRITING, "TEST": {"NAME": "test.db"}}}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
"""
URLS = """
from django.contrib import admin
from django.urls import path
urlpatterns = [path("admin/", admin.site.urls)]
"""
CONFTEST = """
import pytest

@pytest.fixture
def editors(transactional_db, django_user_model):
    from django.contrib.auth.models import Group
    for name in ("one", "two"):
        django_user_model.objects.create_superuser(name, password=f"p&ss {name}")
    yield
    print("groups saved:", Group.objects.count())
"""


def test_a_journey_signs_in_to_the_admin_and_saves_records(pytester):
    shutil.copy(Path(__file__).with_name("django_admin.yaml"), pytester.path / "admin.crowdsim.yaml")
    pytester.makepyfile(settings=SETTINGS, urls=URLS, conftest=CONFTEST)
    pytester.makeini("[pytest]\nDJANGO_SETTINGS_MODULE = settings\npythonpath = .")
    (pytester.path / "editors.csv").write_text("one,p&ss one\ntwo,p&ss two\n")
    done = pytester.runpytest_subprocess("-s", timeout=90)
    done.assert_outcomes(passed=2)
    done.stdout.fnmatch_lines(["*groups saved: 12*"])
