//! The tiled kernels against the interpreter, at sizes around their tiles that only the run knows.

use crate::support::gpu::Program;

/// Each size is a run with those arguments. `kernel_form` shows that the kernel in question is in the program.
fn assert_agrees(source: &str, kernel_form: &str, sizes: &[&str]) {
    let program = Program::new(source);
    assert!(program.explanation().contains(kernel_form), "{}", program.explanation());
    for (size, seed) in sizes.iter().zip(0..) {
        let expected = program.aptc("run", &format!("--target interp -- {size}"), &[]).success().unwrap();
        assert_eq!(program.simulate(&format!("-- {size}"), seed).0.success().unwrap(), expected, "at {size}");
    }
}

#[test]
fn coupled_fields_with_uneven_halos_and_a_term_in_time() {
    let source = "coupled {
        include \"check\"
        stencil seed(Int s) : [[Int]] o { o[INDEX0][INDEX1] = (INDEX0 * 31 + INDEX1 * s) % 97 }
        stencil push([[Int]] u, [[Int]] v, Int t) : [[Int]] o {
            o[INDEX0][INDEX1] = (v[INDEX0][INDEX1] + u[INDEX0 - 2][INDEX1] - u[INDEX0][INDEX1 + 1] + t) % 1009
        }
        stencil pull([[Int]] v, [[Int]] k) : [[Int]] o {
            o[INDEX0][INDEX1] = (v[INDEX0 + 1][INDEX1 - 1] * k[INDEX0][INDEX1] + v[INDEX0][INDEX1]) % 1013
        }
        seq main() : Void {
            var Int n = Cast2Int(arg(0))
            var Int m = Cast2Int(arg(1))
            var Int steps = Cast2Int(arg(2))
            var [[Int]] u = init_List([n, m])
            var [[Int]] v = init_List([n, m])
            var [[Int]] w = init_List([n, m])
            var [[Int]] k = init_List([n, m])
            u = seed<<<>>>(3)
            v = seed<<<>>>(5)
            w = seed<<<>>>(11)
            k = seed<<<>>>(7)
            for var Int t = 0; t < steps; t++ {
                w = push<<<>>>(u, v, t)
                v = w
                u = pull<<<>>>(w, k)
            }
            print({digest2(u)} \" \" {digest2(v)} \" \" {digest2(w)})
        }
    }";
    assert_agrees(
        source,
        "steps of its loop in each launch",
        &["3 9000 7", "9000 2 4", "131 150 0", "131 150 1", "131 150 12", "20 21 9"],
    );
}

#[test]
fn a_dp_of_any_width_and_number_of_steps() {
    let source = "line {
        include \"check\"
        dp drift([Int] before) : [Int] after {
            after[INDEX1] = (before[INDEX1 - 3] * 5 + before[INDEX1 + 1] + INDEX0) % 10007
        }
        seq main() : Void {
            var Int n = Cast2Int(arg(0))
            var [Int] last = init_List([n], 4)
            last = drift<<<Cast2Int(arg(1))>>>(ints(n, 1))
            print({digest(last)})
        }
    }";
    assert_agrees(
        source,
        "steps of its loop in each launch",
        &["0 3", "5 4", "700 33", "20000 2", "20000 3", "20000 4", "20001 71"],
    );
}

#[test]
fn a_chain_of_stencils_with_borders_that_keep_their_fill() {
    let source = "chain {
        include \"check\"
        stencil seed() : [[Int]] o { o[INDEX0][INDEX1] = (INDEX0 * 31 + INDEX1 * 7) % 97 }
        stencil across([[Int]] p) : [[Int]] o { o[INDEX0][INDEX1] = p[INDEX0][INDEX1 - 2] * 3 + p[INDEX0][INDEX1 + 1] }
        stencil odd([[Int]] p) : [[Int]] o {
            if p[INDEX0 - 1][INDEX1] % 2 == 1 { o[INDEX0][INDEX1] = p[INDEX0 + 2][INDEX1] }
        }
        stencil join([[Int]] p, [[Int]] q) : [[Int]] o { o[INDEX0][INDEX1] = p[INDEX0 + 1][INDEX1 - 1] - q[INDEX0 - 1][INDEX1 + 1] }
        seq main() : Void {
            var Int n = Cast2Int(arg(0))
            var Int m = Cast2Int(arg(1))
            var [[Int]] image = init_List([n, m])
            var [[Int]] first = init_List([n, m], 5)
            var [[Int]] second = init_List([n, m], -9)
            var [[Int]] result = init_List([n, m], 2)
            image = seed<<<>>>()
            first = across<<<>>>(image)
            second = odd<<<>>>(first)
            result = join<<<>>>(first, second)
            print({digest2(result)} \" \" {digest2(image)})
        }
    }";
    assert_agrees(source, "into a pipeline", &["1 1", "3 3", "18 66", "19 67", "200 5", "50 200"]);
}

#[test]
fn a_product_with_ragged_edges() {
    let source = "product {
        include \"check\"
        stencil seed(Int s) : [[Int]] o { o[INDEX0][INDEX1] = (INDEX0 * 31 + INDEX1 * s) % 97 }
        reduction dot([Int] row, [[Int]] b, Int column) : Int sum { sum += row[INDEX] * b[INDEX][column] }
        stencil multiply([[Int]] a, [[Int]] b) : [[Int]] c {
            var Int sum = c[INDEX0][INDEX1]
            sum = dot<<<>>>(a[INDEX0], b, INDEX1)
            c[INDEX0][INDEX1] = sum
        }
        seq main() : Void {
            var Int n = Cast2Int(arg(0))
            var Int inner = Cast2Int(arg(1))
            var Int m = Cast2Int(arg(2))
            var [[Int]] a = init_List([n, inner])
            var [[Int]] b = init_List([inner, m])
            var [[Int]] c = init_List([n, m], 3)
            a = seed<<<>>>(3)
            b = seed<<<>>>(5)
            c = multiply<<<>>>(a, b)
            print({digest2(c)})
        }
    }";
    assert_agrees(
        source,
        "like a matrix product",
        &["129 5 129", "1 3 17000", "17000 2 1", "128 0 128", "3 2000 2", "9 40 9"],
    );
}
