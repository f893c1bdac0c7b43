_BASE_: Base-RetinaNet-R50.yaml
DATASETS:
  TRAIN: [ssdd_train]
  TEST: [ssdd_test, ssdd_test_inshore, ssdd_test_offshore]
SOLVER:
  STOCK: &stock # for Detectron2's own trainer: these epochs of 928 images
    MAX_ITER: 2784
    STEPS: [1856, 2552]
  <<: *stock
OUTPUT_DIR: output/retinanet_r50_ssdd
