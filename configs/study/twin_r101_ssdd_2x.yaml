_BASE_: twin_r101_ssdd.yaml
SOLVER:
  EPOCHS: 24
  EPOCH_STEPS: [16, 22]
OUTPUT_DIR: output/twin_r101_ssdd_2x
