;; Grows a table, and traps once that is refused.
(module
  (table $all 0 funcref)
  (func (export "_start")
    (loop $more
      (br_if $more (i32.ge_s (table.grow $all (ref.null func) (i32.const 500000)) (i32.const 0))))
    unreachable))
