from setuptools import find_packages, setup

# The configs lie at the top of a checkout, and inside the package once it is installed.
setup(
    packages=[*find_packages(include=["twin_det*", "siamol*"]), "twin_det.configs"],
    package_dir={"twin_det.configs": "configs"},
)
