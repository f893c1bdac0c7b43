# The paper's method: twin branches, with RRC and CML at weight 1.
_BASE_: retinanet_r50_ssdd.yaml
MODEL:
  META_ARCHITECTURE: TwinRetinaNet
OUTPUT_DIR: output/twin_r50_ssdd
