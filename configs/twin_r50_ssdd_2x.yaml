_BASE_: twin_r50_ssdd.yaml
SOLVER:
  EPOCHS: 24
  EPOCH_STEPS: [16, 22]
OUTPUT_DIR: output/twin_r50_ssdd_2x
