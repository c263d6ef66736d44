// Allocates from many shapes of code. A comment "makes: A B" says that those classes are allocated
// on its line, or below a call on it, and nowhere else in that method. "may make" says the same of
// a line that the compiler's map need not tell from its neighbours.
//   run N    runs each shape N times
//   loop N   runs one loop for long enough to be replaced on the stack
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Lines
{
    // Large enough to be sampled often.
    unsafe struct Load
    {
        public fixed byte Bytes[2000];
    }

    class Item
    {
        public Load Load;
        public object Other = "";
    }

    sealed class First : Item { }
    sealed class Second : Item { }
    sealed class Called : Item { }
    sealed class Inlined : Item { }
    sealed class Rare : Item { }
    sealed class Usual : Item { }
    sealed class Caught : Item { }
    sealed class Last : Item { }
    sealed class InLambda : Item { }
    sealed class InGeneric : Item { }
    sealed class Yielded : Item { }
    sealed class BeforeAwait : Item { }
    sealed class AroundAwait : Item { }
    sealed class AfterAwait : Item { }
    sealed class InLoop : Item { }
    sealed class AlsoInLoop : Item { }
    sealed class Outer : Item { }
    sealed class Inner : Item { }
    sealed class Listed : Item { }
    sealed class Cold : Item { }
    sealed class Hidden : Item { }
    sealed class Elsewhere : Item { }
    sealed class Bare
    {
        public Load Load;
    }

    sealed class Moved { }
    sealed class Returned { }
    sealed class Left { }
    sealed class Earlier { }
    sealed class Later { }
    sealed class Looped { }
    sealed class Then { }
    sealed class Otherwise { }
    sealed class Locked { }
    sealed class Afterwards { }

    sealed class Holder<T>
        where T : class
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public void Fill(T value)
        {
            Program.Keep(value);
            Program.Keep(new InGeneric()); // makes: InGeneric
        }
    }

    static class Program
    {
        static readonly Random Jitter = new Random(1);
        static object kept;
        static int length = 250;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Keep(object value) => kept = value;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Keep(int number, object value) => kept = number < 0 ? null : value;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static object Call() => new Called(); // makes: Called

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        static void Inline() => Keep(new Inlined()); // makes: Inlined

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        static void KeepMostly(object value, int round)
        {
            if (round % 16 == 3)
            {
                Keep(new Cold()); // makes: Cold
            }
            Keep(value);
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        static Returned[] MakeArray()
        {
            Keep(null);
            return new Returned[length]; // makes: Returned[]
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Plain()
        {
            Keep(new First()); // makes: First
            Keep(new Second()); // makes: Second
            Keep(Call()); // makes: Called
            Inline(); // makes: Inlined
            Keep(null);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Branches(int round)
        {
            if (round % 16 == 0)
            {
                Keep(new Rare()); // makes: Rare
            }
            KeepMostly(new Listed(), round); // may make: Listed Cold
            try
            {
                Keep(new Usual()); // makes: Usual
                if (round % 16 == 1)
                {
                    throw new InvalidOperationException(); // may make: Caught
                }
            }
            catch (InvalidOperationException)
            {
                Keep(new Caught()); // makes: Caught
            }
            finally
            {
                Keep(new Last()); // makes: Last
            }
        }

        // The compiler keeps `outer` on IL's stack, so the map has nothing between its statements.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static object Stacked()
        {
            var outer = new Outer(); // may make: Outer
            outer.Other = new Inner(); // may make: Inner
            return outer;
        }

        // The optimiser moves each allocation into the statement that uses it.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Forwarded()
        {
            var moved = new Moved[length]; // may make: Moved[]
            Keep(1, moved);
            var returned = MakeArray(); // may make: Returned[]
            Keep(2, returned);
            var bare = new Bare(); // may make: Bare
            Keep(bare);
            Keep(null);
        }

        // The optimiser keeps one of the two equal statements, and only the first is ever run.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Twins(int round)
        {
            if (round >= 0)
            {
                Keep(1, null);
                kept = new Left[length]; // may make: Left[]
            }
            else
            {
                Keep(null);
                kept = new Left[length];
            }
            Keep(null);
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        static void Sometimes<T>(object value, int turn, int round)
        {
            if (round % 8 == turn)
            {
                Keep(new T[length]); // may make: Earlier[] Later[] Looped[] Then[] Otherwise[] Locked[] Afterwards[]
            }
            Keep(value);
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        static int Keeping(int number)
        {
            Keep(null);
            return number;
        }

        // Reading `kept` before a call takes a statement's entry in the map, so `Sometimes` has none.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Unmapped(int round, object gate)
        {
            Sometimes<Earlier>(kept, Keeping(0), round); // makes: Earlier[]
            Sometimes<Later>(kept, Keeping(1), round); // makes: Later[]
            for (int i = 0; i < round % 3; i++)
            {
                Keep(gate);
                Sometimes<Looped>(kept, Keeping(2), round); // makes: Looped[]
                Keep(2, null);
            }
            if (round % 16 < 8)
            {
                Sometimes<Then>(kept, Keeping(3), round); // makes: Then[]
            }
            else
            {
                Sometimes<Otherwise>(kept, Keeping(4), round); // makes: Otherwise[]
            }
            lock (gate)
            {
                Sometimes<Locked>(kept, Keeping(5), round); // makes: Locked[]
            }
            Sometimes<Afterwards>(kept, Keeping(6), round); // makes: Afterwards[]
        }

        static IEnumerable<object> Iterate()
        {
            yield return kept;
            yield return new Yielded(); // makes: Yielded
        }

        static object Pair(object first, Item second) => first ?? second;

        static async Task Await(Task<object> task)
        {
            Keep(new BeforeAwait()); // makes: BeforeAwait
            Keep(Pair(await task, new AroundAwait())); // makes: AroundAwait
            Keep(new AfterAwait()); // makes: AfterAwait
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Loop(int count)
        {
            for (int i = 0; i < count; i++)
            {
                Keep(new InLoop()); // makes: InLoop
                Keep(new AlsoInLoop()); // makes: AlsoInLoop
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Run(int round)
        {
            Plain(); // makes: First Second Called Inlined
            Branches(round); // makes: Rare Listed Cold Usual Caught Last
            Keep(Stacked()); // makes: Outer Inner
            Forwarded(); // makes: Moved[] Returned[] Bare
            Twins(round); // makes: Left[]
            Unmapped(round, typeof(Program)); // makes: Earlier[] Later[] Looped[] Then[] Otherwise[] Locked[] Afterwards[]
            Func<object> lambda = () =>
                new InLambda(); // makes: InLambda
            Keep(lambda()); // may make: InLambda
            new Holder<string>().Fill(""); // may make: InGeneric
            foreach (var item in Iterate()) // may make: Yielded
            {
                Keep(item);
            }
            var source = new TaskCompletionSource<object>();
            Keep(Await(source.Task)); // may make: BeforeAwait
            source.SetResult(null); // may make: AroundAwait AfterAwait
            Directed(); // makes: Hidden Elsewhere
            Keep(null);
        }

        static void Main()
        {
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null; Console.WriteLine("done"))
            {
                int count = int.Parse(line.Split(' ')[1], System.Globalization.CultureInfo.InvariantCulture);
                if (line.StartsWith("loop", StringComparison.Ordinal))
                {
                    Loop(count);
                    continue;
                }
                for (int round = 0; round < count; round++)
                {
                    Run(round);
                    // Before .NET 10 samples come at fixed distances, and could keep missing a class.
                    Keep(new byte[Jitter.Next(8000)]);
                }
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Directed()
        {
            Keep(null);
#line hidden
            Keep(new Hidden());
#line 70000 "/views/Größe.cshtml"
            Keep(new Elsewhere());
#line default
            Keep(null);
        }
    }
}
