# The shipped camera detector: goes on from twin_lite_camera.yaml, for small boats.
_BASE_: twin_lite_camera.yaml
MODEL:
  WEIGHTS: output/twin_lite_camera/model_0013999.safetensors
  BACKBONE:
    FREEZE_AT: 4
  TWIN:
    SLACK: 5.0
DATASETS:
  SHARES: [0.11, 0.14, 0.23, 0.29, 0.11, 0.07, 0.05]
SOLVER:
  BASE_LR: 0.0006
  WARMUP_ITERS: 50
  MAX_ITER: 2400
SEED: 2
OUTPUT_DIR: output/twin_lite_camera_stage2
