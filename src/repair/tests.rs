//! Each rule, and each mend.
