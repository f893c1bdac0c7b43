# Half the arithmetic, from the shipped weights. It loses about two points, so it is not shipped.
_BASE_: rpn_r18.yaml
MODEL:
  SIAMESE:
    TEMPLATE_SIZE: 80
SOLVER:
  BASE_LR: 0.001
  MAX_ITER: 6500
SIAMOL:
  SEARCH:
    SIZE: 160
  TRAIN:
    CROP_SIZE: 128
    SHIFT: 34
