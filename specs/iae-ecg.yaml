# Synthetic fetal ECG: one abdominal lead, separated into the two hearts' signals by IAE-Net.
input: {domain: {t: [0, 4]}, grid: left}
output: {channels: [mother, fetus]}
encoder: {kind: lift, width: 16, coordinates: false}
approximator: {kind: iae, blocks: 3}
decoder: {kind: project, hidden: 16}
data: {kind: ecg, samples: 10000, test_samples: 100}
training: {schedule: linear, minutes: 25}
