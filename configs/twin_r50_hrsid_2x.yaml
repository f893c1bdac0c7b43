_BASE_: twin_r50_hrsid.yaml
SOLVER:
  EPOCHS: 24
  EPOCH_STEPS: [16, 22]
  STOCK: &stock # for Detectron2's own trainer: these epochs of 3,642 images
    MAX_ITER: 21852
    STEPS: [14568, 20031]
  <<: *stock
OUTPUT_DIR: output/twin_r50_hrsid_2x
