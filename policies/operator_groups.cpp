#include "policies/operator_groups.h"

#include <array>

namespace dropcast {
namespace {

constexpr auto kGroups = std::to_array<OperatorGroup>({
    // ---- lower ----
    {{Rule::lower, Form::plain, 0, "layer: runs on the tensor cores"},
     "linear bilinear addmm _addmm_activation conv_tbc prelu"},
    {{Rule::lower, Form::plain, kGivesState,
      "recurrent cell: its state stays fp32, unless the job asks for 16 bits"},
     "lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell"},
    {{Rule::lower, Form::attention, 0, "attention: its fused kernels need 16 bits"},
     "scaled_dot_product_attention"},
    {{Rule::lower, Form::plain, 0, "attention: its fused kernels need 16 bits"},
     "_scaled_dot_product_flash_attention"},
    {{Rule::lower, Form::convolution, 0, "convolution: runs on the tensor cores"},
     "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution "
     "_convolution _convolution_mode cudnn_convolution cudnn_convolution_transpose"},
    {{Rule::lower, Form::recurrent, 0, "recurrent layer: cuDNN reads one flat weight buffer"},
     "lstm gru rnn_tanh rnn_relu"},
    {{Rule::lower, Form::whole_module, 0, "whole module: runs as its parts"},
     "_transformer_encoder_layer_fwd _native_multi_head_attention"},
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
    {{Rule::keep, Form::plain, kRounds, "gradient of a ReLU: rounded where the ReLU is"},
     "threshold_backward"},
    {{Rule::keep, Form::convolution_gradient, 0,
      "second derivative of a convolution: in fp32 on the CPU"},
     "_convolution_double_backward"},
    {{Rule::keep, Form::plain, 0, "backward kernel: sees the dtypes that its forward pass chose"},
     "*_backward* *_jvp _standard_gamma_grad _dirichlet_grad"},
    {{Rule::keep, Form::plain, 0, "low-level kernel: its mix of dtypes is by design"},
     "_scaled_mm* _scaled_grouped_mm* _weight_int* _dyn_quant* _mixed_dtypes_linear _cslt_* "
     "_sparse_semi_structured* _cudnn_rnn _cudnn_rnn_flatten_weight cudnn_batch_norm miopen_* "
     "batch_norm_stats batch_norm_elemt batch_norm_gather_stats* _softmax _log_softmax "
     "_fused_rms_norm _weight_norm_interface mkldnn_* mm.dtype* bmm.dtype* addmm.dtype* "
     "baddbmm.dtype*"},
    {{Rule::keep, Form::scalar_read, 0, "gives one number to the host"}, "_local_scalar_dense"},
    {{Rule::keep, Form::plain, 0, "copies between any dtypes, or reads only shapes and metadata"},
     "copy _foreach_copy _copy_from* to _to_copy set set_data _has_compatible_shallow_copy_type "
     "resize resize_as resize_as_sparse _resize_output "
     "broadcast_tensors atleast_* align_* is_* result_type record_stream _assert_* "
     "_has_same_storage_numel _new_zeros_with_same_feature_meta "
     "_make_dual _fused_sdp_choice _use_cudnn_ctc_loss slice_inverse "
     "unflatten_dense_tensors "
     "_nested_view_from_* _validate_* *_tensor_unsafe sparse_coo_tensor _sparse_coo_tensor_* "
     "sparse_csr_tensor sparse_csc_tensor sparse_bsr_tensor sparse_bsc_tensor "
     "sparse_compressed_tensor profiler::* symm_mem::* inductor::* fsdp::* _dtensor::* dropcast::* "
     "_c10d_functional::wait_tensor"},
    {{Rule::keep, Form::view, 0, "view: shares its input's memory and dtype"},
     "view _unsafe_view _reshape_alias reshape view_as reshape_as flatten unflatten ravel t "
     "transpose permute movedim moveaxis swapaxes swapdims mT numpy_T select slice narrow squeeze "
     "unsqueeze expand expand_as broadcast_to as_strided unfold diagonal split split_with_sizes "
     "chunk unbind alias detach contiguous lift_fresh resolve_neg resolve_conj item"},
    {{Rule::keep, Form::like, 0, "takes only a dtype or a shape from its template"},
     "*_like new_empty new_empty_strided new_full new_ones new_zeros type_as to.other"},
    {{Rule::keep, Form::plain, 0, "depends on the bits of its input"},
     "view.dtype view_copy.dtype view_as_complex view_as_complex_copy nextafter frexp hash_tensor "
     "nan_to_num to_mkldnn *quantize* fbgemm_* _choose_qparams_per_tensor choose_qparams_optimized "
     "fused_moving_avg_obs_fake_quant _fused_moving_avg_obs_fq_helper*"},
    {{Rule::keep, Form::plain, 0, "loss scaling: its mix of dtypes is by design"}, "_amp_*"},
    {{Rule::keep, Form::collective, 0, "collective: the ranks have agreed on its dtypes"},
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
    {{Rule::fp32, Form::plain, kUnlikeAutocast,
      "vector product: gains nothing from the tensor cores"},
     "dot vdot mv addmv addr linalg_vecdot"},
    {{Rule::fp32, Form::plain, 0, "loss: the number that the job learns from"},
     "*_loss *_loss_forward nll_loss* binary_cross_entropy* kl_div"},
    {{Rule::fp32, Form::plain, 0, "steep function: needs range, or digits near 0 and 1"},
     "exp exp2 expm1 log log2 log10 log1p logaddexp logaddexp2 xlogy logit sigmoid log_sigmoid "
     "log_sigmoid_forward softplus pow float_power square ldexp reciprocal rsqrt tan sinh cosh "
     "acos arccos asin arcsin acosh arccosh atanh arctanh erfc erfinv"},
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
    {{Rule::promote, Form::plain, kMixesNatively | kAdds, "addition: promotes by itself"},
     "add sub subtract rsub addcmul addcdiv"},
    {{Rule::promote, Form::plain, kMixesNatively | kScales, "product: promotes by itself"},
     "mul multiply div divide true_divide"},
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
    {{Rule::promote, Form::plain, kRounds, "ReLU: rounded where it ends a ResNet's block"}, "relu"},
    {{Rule::promote, Form::plain, kLooksUp, "only copies rows of its table"}, "embedding"},
    {{Rule::promote, Form::plain, 0, "only rearranges its input"}, "linalg_diagonal"},
    {{Rule::promote, Form::plain, kUnlikeAutocast, "only repeats its input"}, "upsample_nearest2d"},
    {{Rule::promote, Form::normalization, 0, "accumulates in fp32 by itself"},
     "batch_norm native_batch_norm _native_batch_norm_legit* _batch_norm_* instance_norm "
     "batch_norm_update_stats"},
    {{Rule::promote, Form::per_index, 0, "list operator: tensors meet by position"},
     "_foreach_* _fused_adam _fused_adamw _fused_sgd _fused_adagrad"},
});

constexpr auto kOwnLayers = std::to_array<OwnLayer>({
    {"linear", "", LayerKind::linear},
    {"addmm", "", LayerKind::addmm},
    {"conv1d", "", LayerKind::convolution},
    {"conv2d", "", LayerKind::convolution},
    {"conv3d", "", LayerKind::convolution},
    {"conv_transpose1d", "", LayerKind::convolution},
    {"conv_transpose2d", "input", LayerKind::convolution},
    {"conv_transpose3d", "input", LayerKind::convolution},
    {"lstm", "input", LayerKind::lstm},
    {"layer_norm", "", LayerKind::layer_norm},
    {"rms_norm", "", LayerKind::rms_norm},
    {"batch_norm", "", LayerKind::batch_norm},
    {"group_norm", "", LayerKind::group_norm},
    {"instance_norm", "", LayerKind::instance_norm},
    {"max_pool2d", "", LayerKind::max_pool},
    {"softmax", "int", LayerKind::softmax},
    {"log_softmax", "int", LayerKind::log_softmax},
    {"cross_entropy_loss", "", LayerKind::cross_entropy},
});

}  // namespace

std::span<const OperatorGroup> operator_groups() {
  return kGroups;
}

std::span<const OwnLayer> own_layers() {
  return kOwnLayers;
}

std::string_view routine_backward_operators() {
  return "add sub neg mul sum cat stack clone copy to _to_copy zero fill threshold_backward "
         "tanh_backward sigmoid_backward gelu_backward silu_backward native_dropout_backward "
         "slice_backward select_backward";
}

}  // namespace dropcast
