{-# LANGUAGE MagicHash #-}
module Fib (run) where
import GHC.Exts
fib :: Int# -> Int#
fib n = case n <# 2# of 1# -> n; _ -> fib (n -# 1#) +# fib (n -# 2#)
run :: Int -> Int
run (I# n) = I# (fib n)
