# The GPU that a runner's labels suggest. The first that fits wins.
mi35x: {gpu: gfx950, labels: 'mi35\w|gfx950'}
mi325: {gpu: gfx942, labels: 'mi325'}
mi300: {gpu: gfx942, labels: 'mi30\w|gfx942'}
mi250: {gpu: gfx90a, labels: 'mi2[15]0|gfx90a'}
rdna4: {gpu: gfx1201, labels: 'rdna4|gfx1201|r9700|9070'}
rdna3: {gpu: gfx1100, labels: 'rdna3|gfx1100|7900'}
b200: {gpu: sm_100, labels: '\bb200'}
h200: {gpu: sm_90, labels: '\bh200'}
h100: {gpu: sm_90, labels: '\bh100'}
a100: {gpu: sm_80, labels: '\ba100'}
l4: {gpu: sm_89, labels: '\bl4(0s?)?\b'}
t4: {gpu: sm_75, labels: '\bt4\b'}
