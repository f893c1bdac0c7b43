_BASE_: Base-RetinaNet-R50.yaml
MODEL:
  ANCHOR_GENERATOR: # half of RetinaNet's, since half of HRSID's ships are under 26 px
    SIZES: [[16, 20.2, 25.4], [32, 40.3, 50.8], [64, 80.6, 101.6], [128, 161.3, 203.2], [256, 322.5, 406.4]]
INPUT:
  SAR:
    CROP_SIZE: 512 # most of a chip is empty sea; 0 trains on whole chips, at 2.4 times the cost
    MOSAIC: 1.0 # pieces of 16 chips in a batch, so that the pyramid's norms see harbours and open sea alike
    UNSCALED: 1.0
DATASETS:
  TRAIN: [hrsid_train]
  TEST: [hrsid_test]
SOLVER:
  BASE_LR: 0.005
  STOCK: &stock # for Detectron2's own trainer: these epochs of 3,642 images
    MAX_ITER: 10926
    STEPS: [7284, 10016]
  <<: *stock
OUTPUT_DIR: output/retinanet_r50_hrsid
