# The shipped detector: goes on from the weights that twin_lite_ssdd.yaml ends with, for tighter boxes.
_BASE_: twin_lite_ssdd.yaml
MODEL:
  WEIGHTS: output/twin_lite_ssdd/model_final.safetensors
  TWIN:
    BOX_WEIGHT: 4.0
    VOTE_OVERLAP: 0.7
INPUT:
  SAR:
    UNSCALED: 0.45
    PASTED_SHIPS: 12
    SIDE_LOBE_REACH: 0.8
SOLVER:
  OPTIMIZER: Muon
  BASE_LR: 0.0008
  MAX_ITER: 18000
  AVERAGE_DECAY: 0.9995
TEST:
  EVAL_PERIOD: 3000
SEED: 2
OUTPUT_DIR: output/twin_lite_ssdd_stage2
