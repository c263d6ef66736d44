// On each line, makes that many uninitialized arrays among small objects, and prints their bytes.
using System;
using System.Runtime.CompilerServices;

static class Uninitialized
{
    public static object Latest;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long NewBuffer(int length)
    {
        Latest = GC.AllocateUninitializedArray<byte>(length);
        return 24 + length;
    }

    static void Main()
    {
        var random = new Random(1);
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;)
        {
            long bytes = 0;
            for (int i = int.Parse(line); i > 0; i--)
            {
                bytes += NewBuffer(random.Next(2048, 6000));
                for (int small = random.Next(200); small > 0; small--)
                    Latest = new object();
            }
            Console.WriteLine(bytes);
        }
    }
}
