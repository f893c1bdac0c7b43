_BASE_: Base-RetinaNet-R50.yaml
DATASETS:
  TRAIN: [hrsid_train]
  TEST: [hrsid_test]
OUTPUT_DIR: output/retinanet_r50_hrsid
