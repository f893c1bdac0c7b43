# The paper's tracking settings, in place of our departures. Its thresholds belong to the official network:
# use this with weights from `siamol import`.
SIAMOL:
  SEARCH:
    VOTE: false
    CALIBRATE: false
    MOTION_FRAMES: 1
  CARRY:
    FRAMES: 0
  ONLINE:
    SPREAD: false
    WEIGHT: 0.8
    RESCALE: true
    ATTENTION: softmax
    FIRST_CROPS: 23
    FIRST_STEPS: 6
    MEMORY: 250
    DISTRACTED_PERIOD: 10
    SURPRISE: 0.0
  TEMPLATE:
    OWN_CROP: true
    PERIOD: 1
    UPDATENET_RATE: 1.0
  OCCLUSION:
    RULE: table
    TABLE_HIGH: 0.93
    ONLINE_SHARE: 0.0
    GRACE_FRAMES: 0
    NEAR: 0.0
  REDETECTION:
    SURROUNDINGS: False
    # The paper searches the whole frame at once. WINDOWS: 1000 does so, and can take seconds a frame.
    LOOK_PERIOD: 1
    SCORE: 0.93
    LIKENESS: -10.0
    ON_COURSE: -10.0
    SIGHTINGS: 1
  TRAIN:
    PLAIN_LOSSES: true
