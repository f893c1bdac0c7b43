_BASE_: retinanet_r101_ssdd.yaml
SOLVER:
  EPOCHS: 24
  EPOCH_STEPS: [16, 22]
OUTPUT_DIR: output/retinanet_r101_ssdd_2x
