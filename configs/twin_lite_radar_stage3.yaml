# The shipped detector: goes on from twin_lite_radar_stage2.yaml on a GPU, with far more examples.
_BASE_: twin_lite_radar_stage2.yaml
MODEL:
  WEIGHTS: output/twin_lite_radar_stage2/model_final.safetensors
INPUT:
  SAR:
    UNSCALED: 0.5
    SCALE_JITTER: 0.33
    PASTED_SHIPS: 8
    GAIN: 0.5
    SPECKLE: 0.12
    BLUR: 0.08
    SIDE_LOBES: 0.06
    AS_RASTER: 0.16
    ON_MISTAKE: 0.1
DATASETS:
  SHARES: [0.40, 0.29, 0.175, 0.055, 0.035, 0.03, 0.015]
DATALOADER:
  NUM_WORKERS: 5
SOLVER:
  IMS_PER_BATCH: 32
  BASE_LR: 0.0012
  WARMUP_ITERS: 200
  MAX_ITER: 15000
  FIXED_NORMS_FROM: 12750
TEST:
  SCOUT_STEPS: 10000
SEED: 5
OUTPUT_DIR: output/twin_lite_radar_stage3
