"""`dropcast run --apex` puts this folder's parent on the job's PYTHONPATH."""

from dropcast._apex_imports import install

install(__file__)
