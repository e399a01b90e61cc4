% Two results on three registers.
reg(in;out;tmp). init_reg(in).
%* not this: init_count(1). *% init_count(2).
#const c = 4.
goal_in(-1..1, 0, c, out). goal_in(0,1,-2,in; 2,2,6,in).
moves(12).
#show move/4.
