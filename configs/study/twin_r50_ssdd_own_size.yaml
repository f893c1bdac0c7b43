_BASE_: retinanet_r50_ssdd_own_size.yaml
MODEL:
  META_ARCHITECTURE: TwinRetinaNet
OUTPUT_DIR: output/twin_r50_ssdd_own_size
