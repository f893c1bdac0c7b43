# The shipped detector: ends twin_lite_radar.yaml's run, with plainer examples and fixed norms.
_BASE_: twin_lite_radar.yaml
MODEL:
  WEIGHTS: output/twin_lite_radar/model_0010499.safetensors
  TWIN:
    BOX_WEIGHT: 5.0
INPUT:
  SAR:
    UNSCALED: 0.65
    SCALE_JITTER: 0.28
    PASTED_SHIPS: 5
    GAIN: 0.35
    SPECKLE: 0.08
    BLUR: 0.05
    SIDE_LOBES: 0.04
    STRETCH: 0.025
    AS_RASTER: 0.12
DATASETS:
  SHARES: [0.45, 0.26, 0.155, 0.055, 0.035, 0.03, 0.015]
SOLVER:
  BASE_LR: 0.00025
  WARMUP_ITERS: 100
  MAX_ITER: 6500
  FIXED_NORMS_FROM: 0
TEST:
  THRESHOLD: 0.35 # chosen on the validation sets
  SCOUT_STEPS: 18000
SEED: 4
OUTPUT_DIR: output/twin_lite_radar_stage2
