% Shortest programs of move, add and sub on the unbounded array, for the facts that `aptc cpa` reads.
% A register holds an atom only if its count is not zero, and every atom of a result is checked, wherever it is.

step(1..M) :- moves(M).
reads(left,1,0; right,-1,0; down,0,1; up,0,-1).

{ kind(add,T); kind(sub,T); kind(D,T) : reads(D,_,_) } 1 :- step(T).
busy(T) :- kind(_,T).
:- busy(T), T > 1, not busy(T-1).
#minimize { 1,T : busy(T) }.

sign(1,T) :- kind(add,T).
sign(-1,T) :- kind(sub,T).
1 { writes(R,T) : reg(R) } 1 :- busy(T).
1 { first(R,T) : reg(R) } 1 :- busy(T).
1 { second(R,T) : reg(R) } 1 :- sign(_,T).

holds(R,0,0,1,0) :- init_reg(R).
one(X,Y,C,T) :- first(R,T), holds(R,X,Y,C,T-1).
other(X,Y,S*C,T) :- second(R,T), sign(S,T), holds(R,X,Y,C,T-1).

made(X+I,Y+J,C,T) :- kind(D,T), reads(D,I,J), one(X,Y,C,T).
made(X,Y,C+E,T) :- one(X,Y,C,T), other(X,Y,E,T), C+E != 0.
made(X,Y,C,T) :- sign(_,T), one(X,Y,C,T), not other(X,Y,_,T).
made(X,Y,E,T) :- other(X,Y,E,T), not one(X,Y,_,T).

holds(R,X,Y,C,T) :- writes(R,T), made(X,Y,C,T).
holds(R,X,Y,C,T) :- holds(R,X,Y,C,T-1), step(T), not writes(R,T).

:- goal_in(X,Y,C,R), C != 0, moves(M), not holds(R,X,Y,C,M).
:- holds(R,X,Y,C,M), moves(M), goal_in(_,_,_,R), not goal_in(X,Y,C,R).

#show.
#show move(R,A,D,T) : kind(D,T), reads(D,_,_), writes(R,T), first(A,T).
#show add(R,A,B,T) : kind(add,T), writes(R,T), first(A,T), second(B,T).
#show sub(R,A,B,T) : kind(sub,T), writes(R,T), first(A,T), second(B,T).
