# The shipped camera detector: goes on from twin_lite_camera_stage2.yaml on a GPU, with far more examples.
_BASE_: twin_lite_camera_stage2.yaml
MODEL:
  WEIGHTS: output/twin_lite_camera_stage2/model_final.safetensors
  BACKBONE:
    FREEZE_AT: 1
DATASETS:
  SHARES: [0.1, 0.12, 0.33, 0.21, 0.1, 0.06, 0.08]
DATALOADER:
  NUM_WORKERS: 8
SOLVER:
  IMS_PER_BATCH: 48
  BASE_LR: 0.001
  WARMUP_ITERS: 200
  MAX_ITER: 15000
  FIXED_NORMS_FROM: 12750
SEED: 3
OUTPUT_DIR: output/twin_lite_camera_stage3
