_BASE_: Base-RetinaNet-R50.yaml
DATASETS:
  TRAIN: [ssdd_train]
  TEST: [ssdd_test, ssdd_test_inshore, ssdd_test_offshore]
OUTPUT_DIR: output/retinanet_r50_ssdd
