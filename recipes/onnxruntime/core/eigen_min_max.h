// Members for Eigen::ArrayBase. Min and Max call min<PropagateNaN>, which came just after Eigen 3.4.0.
#define WITH_NAN_RULE(name)                                                                 \
  template <int Rule, typename Other>                                                       \
  EIGEN_STRONG_INLINE auto name(const ArrayBase<Other>& other) const {                      \
    using Operation = internal::scalar_##name##_op<Scalar, Scalar, Rule>;                   \
    return CwiseBinaryOp<Operation, const Derived, const Other>(derived(), other.derived()); \
  }                                                                                         \
  template <int Rule>                                                                       \
  EIGEN_STRONG_INLINE auto name(const Scalar& other) const {                                \
    return name<Rule>(Derived::PlainObject::Constant(rows(), cols(), other));               \
  }
WITH_NAN_RULE(min)
WITH_NAN_RULE(max)
#undef WITH_NAN_RULE
