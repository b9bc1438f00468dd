"""camera/, models/ and service/ stand at the top of the checkout, and install inside robosight."""

from setuptools import find_packages, setup

TOP = ("camera", "models", "service")
FOLDERS = {"robosight": "robosight"} | {f"robosight.{name}": name for name in TOP}

setup(
    package_dir=FOLDERS,
    packages=sorted(
        {*FOLDERS, *(f"{name}.{inner}" for name, path in FOLDERS.items() for inner in find_packages(path))}
    ),
)
