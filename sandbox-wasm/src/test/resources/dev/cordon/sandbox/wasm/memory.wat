;; Grows a page at a time, and traps once that is refused.
(module
  (memory 1)
  (func (export "_start")
    (loop $more (br_if $more (i32.ge_s (memory.grow (i32.const 1)) (i32.const 0))))
    unreachable))
