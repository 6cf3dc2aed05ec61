// The matrix replaces this type with the one that each target has in hardware.
!fp8 = f8E4M3FNUZ

// Multiplies %a by the transpose of %b, and sums in f32. The rows of %a come in tiles of 256, as
// they do in Llama's prefill, which is the shape that IREE's tuned GPU schedules look for.
func.func @matmul(%a: tensor<?x4096x!fp8>, %b: tensor<4096x4096x!fp8>) -> tensor<?x4096xf32> {
  %first = arith.constant 0 : index
  %tile = arith.constant 256 : index
  %zero = arith.constant 0.0 : f32

  %rows = tensor.dim %a, %first : tensor<?x4096x!fp8>
  %tiles = arith.divui %rows, %tile : index
  %tiled = tensor.expand_shape %a [[0, 1], [2]] output_shape [%tiles, 256, 4096]
      : tensor<?x4096x!fp8> into tensor<?x256x4096x!fp8>

  %empty = tensor.empty(%tiles) : tensor<?x256x4096xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x256x4096xf32>)
      -> tensor<?x256x4096xf32>
  %product = linalg.contract
      indexing_maps = [affine_map<(t, m, n, k) -> (t, m, k)>,
                       affine_map<(t, m, n, k) -> (n, k)>,
                       affine_map<(t, m, n, k) -> (t, m, n)>]
      ins(%tiled, %b : tensor<?x256x4096x!fp8>, tensor<4096x4096x!fp8>)
      outs(%zeros : tensor<?x256x4096xf32>) -> tensor<?x256x4096xf32>

  %c = tensor.collapse_shape %product [[0, 1], [2]]
      : tensor<?x256x4096xf32> into tensor<?x4096xf32>
  return %c : tensor<?x4096xf32>
}
