_BASE_: ../twin_r50_hrsid.yaml
MODEL:
  META_ARCHITECTURE: TwinPISA
OUTPUT_DIR: output/twin_pisa_r50_hrsid
