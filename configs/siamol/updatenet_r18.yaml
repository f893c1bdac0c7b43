# The shipped UpdateNet. The schedule is that of one stage.
_BASE_: rpn_r18.yaml
SOLVER:
  IMS_PER_BATCH: 32
  BASE_LR: 0.003
  WEIGHT_DECAY: 0.0
  WARMUP_ITERS: 20
  MAX_ITER: 800
