#include "policies/operator_groups.h"

#include <array>

namespace dropcast {
namespace {

constexpr auto kGroups = std::to_array<OperatorGroup>({
    // ---- lower ----
    {{Rule::lower, Form::plain, 0, "layer: runs on the tensor cores"},
     "linear bilinear addmm _addmm_activation conv_tbc prelu lstm_cell gru_cell rnn_tanh_cell "
     "rnn_relu_cell"},
    {{Rule::lower, Form::attention, 0, "attention: its fused kernels need 16 bits"},
     "scaled_dot_product_attention"},
    {{Rule::lower, Form::plain, 0, "attention: its fused kernels need 16 bits"},
     "_scaled_dot_product_flash_attention _native_multi_head_attention"},
    {{Rule::lower, Form::convolution, 0, "convolution: runs on the tensor cores"},
     "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution "
     "_convolution _convolution_mode cudnn_convolution cudnn_convolution_transpose"},
    {{Rule::lower, Form::recurrent, 0, "recurrent layer: cuDNN reads one flat weight buffer"},
     "lstm gru rnn_tanh rnn_relu"},
    {{Rule::lower, Form::product, kIsMatmul, "bare product: lowered only when it is model maths"},
     "matmul linalg_matmul mm bmm"},
    {{Rule::lower, Form::product, 0, "bare product: lowered only when it is model maths"},
     "baddbmm einsum tensordot inner chain_matmul linalg_multi_dot _grouped_mm"},

    // ---- keep (before fp32, so that its patterns take the backward operators first) ----
    {{Rule::keep, Form::plain, kScatters,
      "gradient of indexing: summed in fp32, then stored short"},
     "index_select_backward gather_backward embedding_backward _embedding_bag_backward "
     "unfold_backward replication_pad1d_backward replication_pad2d_backward "
     "replication_pad3d_backward"},
    {{Rule::keep, Form::plain, kScatters | kPools,
      "gradient of a pool: summed in fp32 if the pool enlarges"},
     "_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward adaptive_max_pool2d_backward "
     "adaptive_max_pool3d_backward"},
    {{Rule::keep, Form::plain, 0, "backward kernel: sees the dtypes that its forward pass chose"},
     "*_backward* *_jvp _standard_gamma_grad _dirichlet_grad"},
    {{Rule::keep, Form::plain, 0, "low-level kernel: its mix of dtypes is by design"},
     "_scaled_mm* _scaled_grouped_mm* _weight_int* _dyn_quant* _mixed_dtypes_linear _cslt_* "
     "_sparse_semi_structured* _cudnn_rnn _cudnn_rnn_flatten_weight cudnn_batch_norm miopen_* "
     "batch_norm_stats batch_norm_elemt batch_norm_gather_stats* _softmax _log_softmax "
     "_fused_rms_norm _weight_norm_interface mkldnn_* mm.dtype* bmm.dtype* addmm.dtype* "
     "baddbmm.dtype*"},
    {{Rule::keep, Form::plain, 0, "copies between any dtypes, or reads only shapes and metadata"},
     "copy _foreach_copy _copy_from* set resize resize_as resize_as_sparse _resize_output "
     "broadcast_tensors atleast_* align_* is_* result_type record_stream _assert_* "
     "_has_same_storage_numel _new_zeros_with_same_feature_meta "
     "_local_scalar_dense _make_dual _fused_sdp_choice _use_cudnn_ctc_loss slice_inverse "
     "unflatten_dense_tensors "
     "_nested_view_from_* _validate_* *_tensor_unsafe sparse_coo_tensor _sparse_coo_tensor_* "
     "sparse_csr_tensor sparse_csc_tensor sparse_bsr_tensor sparse_bsc_tensor "
     "sparse_compressed_tensor profiler::* symm_mem::* inductor::* fsdp::* _dtensor::* dropcast::* "
     "_c10d_functional::wait_tensor"},
    {{Rule::keep, Form::plain, kAdopts, "assigns memory, as `.data = x` does: fp32 stays fp32"},
     "set.source_Tensor set.source_Tensor_storage_offset set_data "
     "_has_compatible_shallow_copy_type"},
    {{Rule::keep, Form::view, 0, "view: shares its input's memory and dtype"},
     "view _unsafe_view _reshape_alias reshape view_as reshape_as flatten unflatten ravel t "
     "transpose permute movedim moveaxis swapaxes swapdims mT numpy_T select slice narrow squeeze "
     "unsqueeze expand expand_as broadcast_to as_strided unfold diagonal split split_with_sizes "
     "chunk unbind alias detach contiguous lift_fresh resolve_neg item"},
    {{Rule::keep, Form::like, 0, "a buffer made like a lowered tensor is fp32"},
     "*_like new_empty new_empty_strided new_full new_ones new_zeros type_as to.other"},
    {{Rule::keep, Form::conversion, 0, "a lowered tensor leaves its device as fp32"},
     "to _to_copy"},
    {{Rule::keep, Form::numpy_export, 0, "NumPy gets fp32, and has no bf16"}, "resolve_conj"},
    {{Rule::keep, Form::expects_fp32, 0, "depends on the bits of its input"},
     "view.dtype view_copy.dtype view_as_complex view_as_complex_copy nextafter frexp hash_tensor "
     "nan_to_num to_mkldnn *quantize* fbgemm_* _choose_qparams_per_tensor choose_qparams_optimized "
     "fused_moving_avg_obs_fake_quant _fused_moving_avg_obs_fq_helper*"},
    {{Rule::keep, Form::range, 0, "positions that 16 bits cannot tell apart are made in fp32"},
     "arange linspace"},
    {{Rule::keep, Form::plain, 0, "loss scaling: its mix of dtypes is by design"}, "_amp_*"},
    {{Rule::keep, Form::collective, kIsSymmetric, "collective: 16 bits travel as fp32"},
     "c10d::reduce_scatter* c10d::_reduce_scatter* _c10d_functional::reduce_scatter* "
     "c10d::allreduce* _c10d_functional::all_reduce* c10d::allgather* c10d::_allgather* "
     "c10d::alltoall*"},
    {{Rule::keep, Form::collective, 0, "collective: 16 bits travel as fp32"},
     "c10d::* _c10d_functional::*"},
    {{Rule::keep, Form::region_enter, 0, "marks the start of an optimizer step"},
     "profiler::_record_function_enter_new"},
    {{Rule::keep, Form::region_exit, 0, "marks the end of an optimizer step"},
     "profiler::_record_function_exit"},

    // ---- fp32 ----
    {{Rule::fp32, Form::plain, kAccumulates, "reduction: the total needs range and digits"},
     "sum nansum mean nanmean prod softmax log_softmax"},
    // Given only a dtype, a scan would still run its backward pass in its input's.
    {{Rule::fp32, Form::plain, kScatters, "scan or looped sum: rounds again at every term"},
     "cumsum cumprod addbmm"},
    {{Rule::fp32, Form::plain, 0, "statistic: the total needs range and digits"},
     "std std_mean var var_mean cov corrcoef logsumexp logcumsumexp _logcumsumexp trace trapezoid "
     "trapz cumulative_trapezoid sum_to_size quantile nanquantile histc histogram* _histogramdd* "
     "bincount _safe_softmax _masked_softmax"},
    {{Rule::fp32, Form::plain, kAdds | kScatters, "scattered sum: rounds again at every term"},
     "index_add index_reduce scatter_add scatter_reduce scatter.reduce segment_reduce "
     "_unsafe_masked_index_put_accumulate"},
    {{Rule::fp32, Form::plain, 0, "norm or distance: squares overflow and differences cancel"},
     "norm native_norm frobenius_norm nuclear_norm norm_except_dim renorm dist cdist pdist "
     "_cdist_forward _pdist_forward _euclidean_dist pairwise_distance cosine_similarity "
     "layer_norm native_layer_norm group_norm native_group_norm rms_norm"},
    {{Rule::fp32, Form::plain, 0, "vector product: gains nothing from the tensor cores"},
     "dot vdot mv addmv addr"},
    {{Rule::fp32, Form::plain, 0, "loss: the number that the job learns from"},
     "*_loss *_loss_forward nll_loss* binary_cross_entropy* kl_div"},
    {{Rule::fp32, Form::plain, 0, "steep function: needs range, or digits near 0 and 1"},
     "exp exp2 expm1 log log2 log10 log1p logaddexp logaddexp2 xlogy logit sigmoid log_sigmoid "
     "log_sigmoid_forward softplus pow float_power square ldexp reciprocal rsqrt tan sinh cosh "
     "acos arccos asin arcsin acosh arccosh atanh arctanh erfc erfinv"},
    {{Rule::fp32, Form::plain, kIsPower, "power: widened, except for a bf16 polynomial's terms"},
     "pow.Tensor_Scalar"},
    {{Rule::fp32, Form::plain, 0, "special function: few have 16-bit kernels"},
     "special_* lgamma mvlgamma digamma polygamma igamma igammac i0 sinc"},
    {{Rule::fp32, Form::plain, 0, "sampling: small probabilities need their digits"},
     "multinomial bernoulli binomial poisson normal log_normal _standard_gamma _sample_dirichlet"},
    {{Rule::fp32, Form::plain, kSolves, "linear algebra: no 16-bit kernels, and ill-conditioned"},
     "linalg_* _linalg_* cholesky* det logdet slogdet inverse pinverse geqrf orgqr ormqr qr svd "
     "lu_solve lu_unpack _lu_with_info triangular_solve matrix_exp matrix_power vander"},
    {{Rule::fp32, Form::plain, 0, "Fourier or complex: there is no complex bf16"},
     "fft_* _fft_* stft istft complex polar angle"},
    {{Rule::fp32, Form::plain, 0, "resampling: coordinates need digits, and gradients pile up"},
     "upsample_* _upsample_* grid_sampler* _grid_sampler_2d_cpu_fallback cudnn_grid_sampler "
     "affine_grid_generator cudnn_affine_grid_generator fractional_max_pool*"},
    {{Rule::fp32, Form::plain, 0, "sparse: few 16-bit kernels, forward or backward"},
     "to_sparse* _sparse_mm* _sparse_addmm _sparse_sparse_matmul _sparse_sum _sparse_softmax "
     "_sparse_log_softmax sparse_sampled_addmm sspaddmm hspmm smm _spsolve"},

    // ---- promote (also the rule for every aten operator that is not listed) ----
    {{Rule::promote, Form::plain, kMixesNatively | kAdds, "addition: long sums become fp32"},
     "add sub subtract rsub"},
    {{Rule::promote, Form::plain, kMixesNatively | kAdds | kMultiplies,
      "addition of a product: long sums become fp32, and so does fp16"},
     "addcmul addcdiv"},
    {{Rule::promote, Form::plain, kAdds | kGrows,
      "moving average: long ones become fp32, and so does fp16"},
     "lerp"},
    {{Rule::promote, Form::plain, kMixesNatively | kScales | kMultiplies,
      "product: fp32 where it could overflow fp16"},
     "mul multiply"},
    {{Rule::promote, Form::plain, kGrows, "can outgrow its input: fp32 instead of fp16"},
     "outer ger kron cross hypot selu floor_divide rad2deg diff gradient col2im embedding_bag "
     "_embedding_bag _embedding_bag_forward_only adaptive_avg_pool3d _adaptive_avg_pool3d"},
    {{Rule::promote, Form::plain, kDrops, "dropout: fp32 where its rate could overflow fp16"},
     "dropout native_dropout feature_dropout alpha_dropout feature_alpha_dropout"},
    {{Rule::promote, Form::plain, kMixesNatively | kScales | kDivides,
      "quotient: fp32 where it could overflow fp16"},
     "div divide true_divide"},
    {{Rule::promote, Form::plain, kMixesNatively, "promotes by itself"},
     "cat concat concatenate stack eq ne lt le gt ge less* greater* not_equal logical_*"},
    {{Rule::promote, Form::plain, kMixesNatively | kStoresScalar, "selects: bounds must fit"},
     "where clamp clamp_min clamp_max clip maximum minimum max.other min.other"},
    {{Rule::promote, Form::plain, kStoresScalar | kFollowsDestination, "fills: values must fit"},
     "fill fill_diagonal masked_fill index_fill scatter threshold hardtanh pad constant_pad_nd"},
    {{Rule::promote, Form::plain, kStoresScalar | kFollowsDestination | kScatters,
      "fills, or with `accumulate` sums in fp32"},
     "index_put _index_put_impl _unsafe_index_put put"},
    {{Rule::promote, Form::plain, kScatters, "gradient of a bilinear layer: summed in fp32"},
     "_trilinear"},
    {{Rule::promote, Form::plain, kFollowsDestination, "copies into its destination"},
     "index_copy masked_scatter"},
    {{Rule::promote, Form::plain, kLooksUp, "only copies rows of its table"}, "embedding"},
    {{Rule::promote, Form::plain, 0, "only rearranges its input"},
     "linalg_diagonal upsample_nearest2d"},
    {{Rule::promote, Form::normalization, 0, "accumulates in fp32 by itself"},
     "batch_norm native_batch_norm _native_batch_norm_legit* _batch_norm_* instance_norm "
     "batch_norm_update_stats"},
    {{Rule::promote, Form::per_index, kGrows, "list operator: tensors meet by position"},
     "_foreach_* _fused_adam _fused_adamw _fused_sgd _fused_adagrad"},
});

constexpr auto kFusions = std::to_array<FusedOperator>({
    {"linear", "", Fusion::linear},
    {"addmm", "", Fusion::addmm},
    {"lstm", "input", Fusion::lstm},
    {"layer_norm", "", Fusion::layer_norm},
    {"rms_norm", "", Fusion::rms_norm},
    {"batch_norm", "", Fusion::batch_norm},
    {"group_norm", "", Fusion::group_norm},
    {"instance_norm", "", Fusion::instance_norm},
    {"max_pool2d", "", Fusion::max_pool},
    {"softmax", "int", Fusion::softmax},
    {"log_softmax", "int", Fusion::log_softmax},
    {"cross_entropy_loss", "", Fusion::cross_entropy},
});

// Each gives the same values for a channels-last argument, is at least as fast on one, and returns
// no view of it. Dropout is not among them: its mask follows the order of memory.
constexpr std::string_view kLayoutBlind =
    "conv2d conv3d conv_transpose2d conv_transpose3d convolution _convolution "
    "convolution_backward batch_norm native_batch_norm_backward cudnn_batch_norm_backward "
    "group_norm instance_norm max_pool2d max_pool2d_with_indices_backward max_pool3d "
    "max_pool3d_with_indices_backward avg_pool2d avg_pool2d_backward adaptive_avg_pool2d "
    "_adaptive_avg_pool2d_backward upsample_nearest2d upsample_nearest2d_backward "
    "mean sum cat add sub mul div neg clamp feature_dropout "
    "relu relu6 threshold_backward hardtanh hardtanh_backward leaky_relu leaky_relu_backward elu "
    "elu_backward gelu gelu_backward silu silu_backward mish mish_backward hardswish "
    "hardswish_backward hardsigmoid hardsigmoid_backward tanh tanh_backward";

// Blind only without padding: with it, CUDA's channels-last backward kernel gives wrong gradients
// (pytorch/pytorch#188344).
constexpr std::string_view kBlindUnlessPadded = "avg_pool2d";

// Given two layouts, the CPU's kernel rounds each channel's sum to 16 bits.
constexpr std::string_view kOneLayout = "native_batch_norm_backward";

}  // namespace

std::span<const OperatorGroup> operator_groups() {
  return kGroups;
}

std::span<const FusedOperator> fused_operators() {
  return kFusions;
}

std::string_view blind_unless_padded_operators() {
  return kBlindUnlessPadded;
}

std::string_view one_layout_operators() {
  return kOneLayout;
}

std::string_view routine_backward_operators() {
  return "add sub neg mul sum cat stack clone copy to _to_copy zero fill threshold_backward "
         "tanh_backward sigmoid_backward gelu_backward silu_backward native_dropout_backward "
         "slice_backward select_backward";
}

std::string_view original_readers() {
  return "batch_norm instance_norm group_norm layer_norm rms_norm softmax log_softmax "
         "cross_entropy_loss max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d "
         "adaptive_avg_pool2d upsample_nearest2d";
}

std::string_view layout_blind_operators() {
  return kLayoutBlind;
}

}  // namespace dropcast
