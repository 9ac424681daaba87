;; Asks for its tables at the start.
(module (table 9000000 funcref) (table 9000000 funcref) (func (export "_start")))
