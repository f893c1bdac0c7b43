_BASE_: twin_r50_ssdd.yaml
SOLVER:
  EPOCHS: 24
  EPOCH_STEPS: [16, 22]
  STOCK: &stock # for Detectron2's own trainer: these epochs of 928 images
    MAX_ITER: 5568
    STEPS: [3712, 5104]
  <<: *stock
OUTPUT_DIR: output/twin_r50_ssdd_2x
