# The shipped detector's third stage: goes on from twin_lite_ssdd_stage2.yaml, with more radars.
_BASE_: twin_lite_ssdd_stage2.yaml
MODEL:
  WEIGHTS: output/twin_lite_ssdd_stage2/model_final.safetensors
  FPN:
    CONTEXT_CHANNELS: 96
  TWIN:
    HULL_WEIGHT: 1.5
    RRC:
      WEIGHT: 0.05
INPUT:
  SAR:
    WIDE_RANGE: True
    CROP_SIZE: 384
    MOSAIC: 0.88
    MOSAIC_ACROSS: [2, 3, 3]
    WINDOWS: 0.1
    ON_MISTAKE: 0.22
    PREFER_CLUTTER: 0.45
    PASTED_SHIPS: 16
    STRETCH: 0.04
    AS_RASTER: 0.18
DATASETS:
  TRAIN: [ssdd_fit_outlines, hrsid_fit, simulated, opensarship_fit, sos_fit, csiro_fit, rivers]
  SHARES: [0.41, 0.28, 0.17, 0.06, 0.035, 0.03, 0.015]
  LABEL_OFFSETS: [[0.4, 0.7], [0.15, 0.15], [0, 0], [0, 0], [0, 0], [0, 0], [0, 0]]
  TEST: [ssdd_val, hrsid_val]
SOLVER:
  IMS_PER_BATCH: 3
  MAX_ITER: 17000
  AVERAGE_DECAY: 0.999
  CHECKPOINT_PERIOD: 500
TEST:
  EVAL_PERIOD: 2000
  INT8_EXAMPLES: 96
SEED: 3
OUTPUT_DIR: output/twin_lite_radar
