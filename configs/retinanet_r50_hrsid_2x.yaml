_BASE_: retinanet_r50_hrsid.yaml
SOLVER:
  EPOCHS: 24
  EPOCH_STEPS: [16, 22]
OUTPUT_DIR: output/retinanet_r50_hrsid_2x
