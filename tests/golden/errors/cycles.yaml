version: 1
platforms: {cpu: {runs-on: x}}
recipes:
  ping: [recipe: pong]
  pong: [recipe: ping]
jobs:
  a: {needs: c, stages: [recipe: ping]}
  b: {needs: a, stages: [run: make]}
  c: {needs: b, stages: [run: make]}
  wide: {matrix: {n: [1, 2]}, outputs: out, stages: [run: make]}
  user: {needs: wide, outputs: [../out], stages: [run: make]}
