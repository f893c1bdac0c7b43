# The paper's tracking settings, in place of our departures. Its thresholds belong to the official network:
# use this with weights from `siamol import`.
SIAMOL:
  SEARCH:
    VOTE: false
    MOTION_FRAMES: 1
  ONLINE:
    WEIGHT: 0.8
    RESCALE: true
    ATTENTION: softmax
    MEMORY: 250
  TEMPLATE:
    PERIOD: 1
    UPDATENET_SHARE: 1.0
  OCCLUSION:
    RULE: table
    ONLINE_SHARE: 0.0
