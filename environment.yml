# What conda provides. `make env` picks Detectron2's CUDA or CPU build, then installs this project with pip.
name: shipwatch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - detectron2=0.6
  - pytorch=2.9
  - pip
