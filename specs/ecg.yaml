# Fetal ECG: one abdominal lead, separated into the two hearts' signals by a U-Net.
input: {domain: {t: [0, 4]}, grid: left}
output: {channels: [mother, fetus]}
encoder: {kind: lift, width: 16, coordinates: false}
approximator: unet
decoder: {kind: project, hidden: 16}
data: {kind: ecg, samples: 20000, clinical: true, fetal_power: -15, signal_to_noise: [6, 30]}
training: {epochs: 6, loss: {kind: l2, weights: {fetus: 3}}}
