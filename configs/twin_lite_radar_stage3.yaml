# The shipped detector: goes on from twin_lite_radar_stage2.yaml, with whole long hulls.
_BASE_: twin_lite_radar_stage2.yaml
MODEL:
  WEIGHTS: output/twin_lite_radar_stage2/model_final.safetensors
INPUT:
  SAR:
    LONG_HULLS: 0.08
    MOSAIC: 0.95
DATASETS:
  SHARES: [0.46, 0.27, 0.145, 0.05, 0.033, 0.028, 0.014]
SOLVER:
  BASE_LR: 0.0003
  MAX_ITER: 8000
SEED: 5
OUTPUT_DIR: output/twin_lite_radar_stage3
